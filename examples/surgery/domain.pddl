; A morning in two operating rooms. Times are minutes, and illustrative.
(define (domain surgery)
  (:requirements :typing :durative-actions :numeric-fluents :timed-initial-literals)
  (:types surgeon nurse - staff room patient)
  (:predicates
    (on-duty ?s - staff) (free ?s - staff) (qualified ?s - surgeon ?p - patient)
    (clean ?r - room) (used ?r - room)
    (waiting ?p - patient) (prepared ?p - patient) (in-time ?p - patient) (treated ?p - patient))
  (:functions (minutes ?p - patient))

  (:durative-action prepare
    :parameters (?n - nurse ?p - patient)
    :duration (= ?duration 20)
    :condition (and (at start (free ?n)) (at start (waiting ?p)) (over all (on-duty ?n)))
    :effect (and (at start (not (free ?n))) (at start (not (waiting ?p))) (at end (free ?n)) (at end (prepared ?p))))

  (:durative-action operate
    :parameters (?s - surgeon ?n - nurse ?r - room ?p - patient)
    :duration (= ?duration (minutes ?p))
    :condition (and (at start (qualified ?s ?p)) (at start (prepared ?p)) (at start (clean ?r))
                    (at start (free ?s)) (at start (free ?n))
                    (over all (on-duty ?s)) (over all (on-duty ?n)) (at end (in-time ?p)))
    :effect (and (at start (not (free ?s))) (at start (not (free ?n)))
                 (at start (not (clean ?r))) (at start (not (prepared ?p)))
                 (at end (free ?s)) (at end (free ?n)) (at end (used ?r)) (at end (treated ?p))))

  (:durative-action clean
    :parameters (?n - nurse ?r - room)
    :duration (= ?duration 15)
    :condition (and (at start (free ?n)) (at start (used ?r)) (over all (on-duty ?n)))
    :effect (and (at start (not (free ?n))) (at start (not (used ?r))) (at end (free ?n)) (at end (clean ?r)))))
