; A ward admits or refers each patient who arrives. The numbers are illustrative.
; In every period at most one thing happens: a patient arrives, or the patient in one bed goes home.
(define (domain beds)
  (:requirements :numeric-fluents :probabilistic-effects :rewards :adl)
  (:predicates (urgent-waits) (routine-waits))
  (:functions (beds) (taken) (urgent-benefit) (routine-benefit))

  (:action wait
    :precondition (and (not (urgent-waits)) (not (routine-waits)))
    :effect (probabilistic
      0.15 (urgent-waits)
      0.45 (routine-waits)
      0.05 (when (>= (taken) 1) (decrease (taken) 1))
      0.05 (when (>= (taken) 2) (decrease (taken) 1))
      0.05 (when (>= (taken) 3) (decrease (taken) 1))
      0.05 (when (>= (taken) 4) (decrease (taken) 1))
      0.05 (when (>= (taken) 5) (decrease (taken) 1))
      0.05 (when (>= (taken) 6) (decrease (taken) 1))))

  (:action admit-urgent
    :precondition (and (urgent-waits) (< (taken) (beds)))
    :effect (and (not (urgent-waits)) (increase (taken) 1) (increase (reward) (urgent-benefit))))

  (:action admit-routine
    :precondition (and (routine-waits) (< (taken) (beds)))
    :effect (and (not (routine-waits)) (increase (taken) 1) (increase (reward) (routine-benefit))))

  (:action refer
    :precondition (or (urgent-waits) (routine-waits))
    :effect (and (not (urgent-waits)) (not (routine-waits)))))
