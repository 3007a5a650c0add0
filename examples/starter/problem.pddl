; The problem says what there is, how things stand, and what is wanted.
(define (problem tidy-up)
  (:domain starter)
  (:objects hall store - room books tools - box)

  ; A fact that is not listed is false.
  (:init
    (robot-in store) (hand-empty)
    (door hall store) (door store hall)
    (in books hall) (in tools hall))

  ; Take a door away and run `planward explain` to see why there is no plan.
  (:goal (and (in books store) (in tools store))))
