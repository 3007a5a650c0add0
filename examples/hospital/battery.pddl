; One robot serves urgent requests on a battery. The numbers are illustrative.
; A move works nine times in ten; otherwise the robot is sent back to its charger.
(define (domain battery)
  (:requirements :typing :adl :numeric-fluents :probabilistic-effects :rewards)
  (:types place)
  (:constants charger ward - place)
  (:predicates (at ?p - place) (corridor ?from ?to - place) (request) (loaded))
  (:functions (battery) (capacity) (low))

  (:action move
    :parameters (?from ?to - place)
    :precondition (and (at ?from) (corridor ?from ?to) (>= (battery) 1))
    :effect (and
      (not (at ?from)) (decrease (battery) 1) (probabilistic 0.9 (at ?to) 0.1 (at charger))
      ; Driving on a low battery wears it out.
      (when (<= (battery) (low)) (decrease (reward) 3))))

  (:action deliver
    :precondition (and (at ward) (request) (loaded))
    :effect (and (not (request)) (not (loaded)) (increase (reward) 40)))

  ; The supplies are kept by the charger.
  (:action charge
    :precondition (at charger)
    :effect (and (loaded) (when (< (battery) (capacity)) (increase (battery) 1)) (probabilistic 0.1 (request))))

  (:action wait
    :effect (probabilistic 0.1 (request)))

  (:action tow
    :parameters (?from - place)
    :precondition (and (at ?from) (not (at charger)) (= (battery) 0))
    :effect (and (not (at ?from)) (at charger) (decrease (reward) 60))))

(define (problem low-and-urgent)
  (:domain battery)
  (:objects hall - place)
  (:init
    (corridor charger hall) (corridor hall charger) (corridor hall ward) (corridor ward hall)
    (at charger) (request) (loaded) (= (battery) 2) (= (capacity) 8) (= (low) 2))
  (:metric maximize (reward)))
