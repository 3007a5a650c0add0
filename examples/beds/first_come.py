"""Compares the best way to give out beds with admitting whoever comes first."""

import json
from pathlib import Path

import planward

DISCOUNT = 0.999
HERE = Path(__file__).parent

ward = planward.Problem(HERE / "domain.pddl", HERE / "problem.pddl")
best = ward.solve(discount=DISCOUNT)

rules = []
for taken in range(7):
    rules.append({"if": [], "values": [str(taken)], "do": "(wait)"})
    for kind in ("urgent", "routine"):
        action = f"(admit-{kind})" if taken < 6 else "(refer)"
        rules.append({"if": [f"({kind}-waits)"], "values": [str(taken)], "do": action})
table = {"kind": "table", "atoms": ["(urgent-waits)", "(routine-waits)"], "fluents": ["(taken)"], "rules": rules}
first_come = ward.validate(json.dumps({"discount": DISCOUNT, **table}))

assert best.value is not None and first_come.value is not None
print(best.policy)
print(f"first come: {first_come.value:.1f}, best: {best.value:.1f}, gain: {best.value / first_come.value - 1:.1%}")
