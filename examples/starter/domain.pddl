; The domain says how the world works. Everything after a semicolon is a comment.
(define (domain starter)
  (:requirements :strips :typing)

  ; The kinds of things.
  (:types room box)

  ; The facts that can be true or false. Names with a question mark are variables.
  (:predicates
    (robot-in ?r - room)
    (door ?from ?to - room) ; one way: state both ways if both are open
    (in ?b - box ?r - room)
    (holding ?b - box)
    (hand-empty))

  ; An action can be taken when its precondition holds. Its effect says all that changes.
  (:action move
    :parameters (?from ?to - room)
    :precondition (and (robot-in ?from) (door ?from ?to))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))

  (:action pick-up
    :parameters (?b - box ?r - room)
    :precondition (and (robot-in ?r) (in ?b ?r) (hand-empty))
    :effect (and (not (in ?b ?r)) (not (hand-empty)) (holding ?b)))

  (:action put-down
    :parameters (?b - box ?r - room)
    :precondition (and (robot-in ?r) (holding ?b))
    :effect (and (not (holding ?b)) (hand-empty) (in ?b ?r))))
