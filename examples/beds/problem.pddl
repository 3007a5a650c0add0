(define (problem small-ward)
  (:domain beds)
  (:init (= (beds) 6) (= (taken) 0) (= (urgent-benefit) 10) (= (routine-benefit) 2))
  (:metric maximize (reward)))
