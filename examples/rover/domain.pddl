; One day of a planetary rover. Times are minutes, energy is in watt-hours, data in megabytes.
; All figures are illustrative.
(define (domain rover)
  (:requirements :typing :durative-actions :numeric-fluents :continuous-effects :timed-initial-literals)
  (:types rover instrument - agent site)
  (:predicates
    (at ?r - rover ?s - site) (carries ?r - rover ?i - instrument)
    (ready ?r - rover)                    ; it is not driving, charging, resting or sending
    (cold ?i - instrument) (warm ?i - instrument)
    (studied ?i - instrument ?s - site) (visible ?s - site)
    (sun-up) (orbiter-overhead) (path ?a ?b - site))
  (:functions
    (battery ?r - rover) (capacity ?r - rover) (heat ?r - rover) (heat-limit ?r - rover)
    (stored ?r - rover) (memory ?r - rover) (sent)
    (minutes ?a ?b - site) (exposure ?i - instrument) (yield ?i - instrument))

  (:durative-action drive
    :parameters (?r - rover ?from ?to - site)
    :duration (= ?duration (minutes ?from ?to))
    :condition (and (at start (at ?r ?from)) (at start (path ?from ?to)) (at start (ready ?r))
                    (at start (<= (+ (heat ?r) 10) (heat-limit ?r)))
                    (over all (sun-up)) (over all (>= (battery ?r) 20)))
    :effect (and (at start (not (at ?r ?from))) (at start (not (ready ?r))) (at start (increase (heat ?r) 10))
                 (decrease (battery ?r) (* #t 1.5))
                 (at end (at ?r ?to)) (at end (ready ?r))))

  (:durative-action charge
    :parameters (?r - rover)
    :duration (= ?duration 60)
    :condition (and (at start (ready ?r)) (over all (sun-up)) (over all (<= (battery ?r) (capacity ?r))))
    :effect (and (at start (not (ready ?r))) (increase (battery ?r) (* #t 1)) (at end (ready ?r))))

  (:durative-action cool-down
    :parameters (?r - rover)
    :duration (= ?duration 30)
    :condition (and (at start (ready ?r)) (at start (>= (heat ?r) 20)))
    :effect (and (at start (not (ready ?r))) (at end (decrease (heat ?r) 20)) (at end (ready ?r))))

  ; An instrument can warm up while the rover does something else.
  (:durative-action warm-up
    :parameters (?i - instrument ?r - rover)
    :duration (= ?duration 20)
    :condition (and (at start (carries ?r ?i)) (at start (cold ?i)) (at start (<= (+ (heat ?r) 5) (heat-limit ?r))))
    :effect (and (at start (not (cold ?i))) (at start (increase (heat ?r) 5)) (at end (warm ?i))))

  (:durative-action observe
    :parameters (?i - instrument ?r - rover ?s - site)
    :duration (= ?duration (exposure ?i))
    :condition (and (at start (carries ?r ?i)) (at start (warm ?i)) (at start (>= (battery ?r) 30))
                    (at start (<= (+ (stored ?r) (yield ?i)) (memory ?r)))
                    (over all (at ?r ?s)) (over all (visible ?s)))
    :effect (and (at start (not (warm ?i))) (at start (decrease (battery ?r) 10))
                 (at start (increase (stored ?r) (yield ?i)))
                 (at end (studied ?i ?s)) (at end (cold ?i))))

  (:durative-action send
    :parameters (?r - rover)
    :duration (= ?duration 15)
    :condition (and (at start (ready ?r)) (at start (> (stored ?r) 0)) (at start (>= (battery ?r) 35))
                    (over all (orbiter-overhead)))
    :effect (and (at start (not (ready ?r))) (at start (decrease (battery ?r) 15))
                 (at start (increase (sent) (stored ?r))) (at start (assign (stored ?r) 0))
                 (at end (ready ?r)))))
