(define (domain doubt) (:requirements :adl) (:types tank) (:predicates (open ?t - tank) (full ?t - tank))
  (:action fill :parameters (?t - tank) :effect (when (open ?t) (full ?t))))
(define (problem two) (:domain doubt) (:objects a b - tank)
  (:init (oneof (open a) (open b)) (unknown (full a))) (:goal (exists (?t - tank) (full ?t))))
