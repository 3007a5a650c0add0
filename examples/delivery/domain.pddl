; A robot moves through doors and carries any number of parcels.
(define (domain delivery)
  (:requirements :strips :typing)
  (:types room parcel)
  (:predicates
    (robot-at ?r - room)
    (at ?p - parcel ?r - room)
    (holding ?p - parcel)
    (door ?from ?to - room))

  (:action move
    :parameters (?from ?to - room)
    :precondition (and (robot-at ?from) (door ?from ?to))
    :effect (and (not (robot-at ?from)) (robot-at ?to)))

  (:action pick-up
    :parameters (?p - parcel ?r - room)
    :precondition (and (robot-at ?r) (at ?p ?r))
    :effect (and (not (at ?p ?r)) (holding ?p)))

  (:action drop
    :parameters (?p - parcel ?r - room)
    :precondition (and (robot-at ?r) (holding ?p))
    :effect (and (not (holding ?p)) (at ?p ?r))))
