; Robots bring supplies from closets to wards, along corridors and by lift.
(define (domain hospital)
  (:requirements :strips :typing :derived-predicates :existential-preconditions)
  (:types ward closet - place robot supply lift)
  (:predicates
    (at ?r - robot ?p - place)
    (corridor ?from ?to - place)
    (stops ?l - lift ?p - place)
    (works ?l - lift)
    (stores ?c - closet ?s - supply)
    (free ?r - robot)
    (carries ?r - robot ?s - supply)
    (stocked ?w - ward ?s - supply)
    (on-the-way ?s - supply))

  (:derived (on-the-way ?s - supply) (exists (?r - robot) (carries ?r ?s)))

  (:action move
    :parameters (?r - robot ?from ?to - place)
    :precondition (and (at ?r ?from) (corridor ?from ?to))
    :effect (and (not (at ?r ?from)) (at ?r ?to)))

  (:action ride
    :parameters (?r - robot ?l - lift ?from ?to - place)
    :precondition (and (at ?r ?from) (stops ?l ?from) (stops ?l ?to) (works ?l))
    :effect (and (not (at ?r ?from)) (at ?r ?to)))

  (:action load
    :parameters (?r - robot ?s - supply ?c - closet)
    :precondition (and (at ?r ?c) (stores ?c ?s) (free ?r))
    :effect (and (not (free ?r)) (carries ?r ?s)))

  (:action put-back
    :parameters (?r - robot ?s - supply ?c - closet)
    :precondition (and (at ?r ?c) (carries ?r ?s))
    :effect (and (not (carries ?r ?s)) (free ?r)))

  (:action deliver
    :parameters (?r - robot ?s - supply ?w - ward)
    :precondition (and (at ?r ?w) (carries ?r ?s))
    :effect (and (not (carries ?r ?s)) (free ?r) (stocked ?w ?s))))
