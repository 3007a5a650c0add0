#!/usr/bin/env bash
# Fuzzes one reader with libFuzzer, on stable Rust: fuzz/run.sh READER [SECONDS] [LIBFUZZER-OPTION...]
# READER is pddl, plan, policy, cassandra, toml or protocol. Findings and the corpus go to fuzz/target/READER.
set -euo pipefail
cd "$(dirname "$0")/.."
export READER=$1
work=fuzz/target/$READER
models=fuzz/target/models
planward=${PLANWARD:-cargo run --quiet -p planward --}
host=$(rustc --print host-tuple)

RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table" \
    cargo build --manifest-path fuzz/Cargo.toml --target "$host" --example readers

mkdir -p "$work/corpus" "$models"
for folder in examples/* crates/planward/tests/{conformance,mistakes}/*; do
    for ending in pddl hddl; do
        if [ -f "$folder/problem.$ending" ]; then
            cat "$folder"/{domain,problem}.$ending >"$models/${folder##*/}.$ending"
        fi
    done
done
cp fuzz/seeds/*.pddl "$models"

case $READER in
pddl) cp "$models"/* "$work/corpus" ;;
cassandra) cp examples/*/*.pomdp fuzz/seeds/*.mdp "$work/corpus" ;;
toml) cp examples/*/*.toml "$work/corpus" ;;
plan) PROBLEMS=$(echo "$models"/{delivery.?ddl,{rover,errands,surgery,numeric}.pddl}) ;;
policy) PROBLEMS=$(echo "$models"/{lift,chance,outcomes,doubt,noise}.pddl examples/*/*.{pomdp,toml}) ;;
protocol) PROBLEMS=$(echo "$models"/{delivery.?ddl,{timed,numeric,lift,chance,outcomes,noise}.pddl}) ;;
esac
export PROBLEMS=${PROBLEMS:-}
number=0
for problem in $PROBLEMS; do
    seed=$work/corpus/seed-$number
    if [ "$READER" = protocol ]; then
        printf %s $number | cat - fuzz/seeds/lines.jsonl >"$seed"
    else
        $planward solve "$problem" --time-limit 5 --plan-file "$work/plan" &>/dev/null || true
        printf %s $number | cat - "$work/plan" >"$seed"
        if $planward solve "$problem" --partial-order --json >"$work/plan"; then
            printf %s $number | cat - "$work/plan" >"$seed-order"
        fi
    fi
    number=$((number + 1))
done

exec "fuzz/target/$host/debug/examples/readers" "$work/corpus" -artifact_prefix="$work/" -max_len=6000 -timeout=20 \
    -rss_limit_mb=3000 -print_final_stats=1 -max_total_time="${2:-600}" "${@:3}"
