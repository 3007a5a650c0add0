; A hospital robot takes supplies upstairs. It learns whether a lift works only by calling it.
(define (domain lift)
  (:requirements :strips :typing :contingent)
  (:types place lift)
  (:predicates
    (at ?p - place)
    (corridor ?from ?to - place)
    (stops ?l - lift ?p - place)
    (works ?l - lift)
    (supplies-at ?p - place)
    (loaded))

  (:action move
    :parameters (?from ?to - place)
    :precondition (and (at ?from) (corridor ?from ?to))
    :effect (and (not (at ?from)) (at ?to)))

  (:action call
    :parameters (?l - lift ?p - place)
    :precondition (and (at ?p) (stops ?l ?p))
    :observe (works ?l))

  (:action ride
    :parameters (?l - lift ?from ?to - place)
    :precondition (and (at ?from) (stops ?l ?from) (stops ?l ?to) (works ?l))
    :effect (and (not (at ?from)) (at ?to)))

  (:action load
    :parameters (?p - place)
    :precondition (and (at ?p) (supplies-at ?p))
    :effect (and (not (supplies-at ?p)) (loaded)))

  (:action unload
    :parameters (?p - place)
    :precondition (and (at ?p) (loaded))
    :effect (and (not (loaded)) (supplies-at ?p))))
