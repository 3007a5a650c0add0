; A robot on its evening round. It would rather not drive into a place where people sleep.
(define (domain errands)
  (:requirements :typing :negative-preconditions :action-costs :preferences :constraints)
  (:types place - object room - place)
  (:predicates (at ?p - place) (visited ?p - place) (asleep ?p - place))
  (:functions (distance ?from ?to - place) (total-cost))
  (:action drive
    :parameters (?from ?to - place)
    :precondition (and (at ?from) (preference quietly (not (asleep ?to))))
    :effect (and (not (at ?from)) (at ?to) (visited ?to) (increase (total-cost) (distance ?from ?to)))))
