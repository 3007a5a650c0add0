; Four operations. The appendix must be done by minute 90, and the second surgeon arrives at minute 60.
(define (problem morning) (:domain surgery)
  (:objects general orthopaedic - surgeon nurse1 nurse2 - nurse room1 room2 - room
            appendix hernia hip knee - patient)
  (:init
    (free general) (free orthopaedic) (free nurse1) (free nurse2) (clean room1) (clean room2)
    (on-duty general) (on-duty nurse1) (on-duty nurse2)
    (at 60 (on-duty orthopaedic)) (at 240 (not (on-duty general)))
    (qualified general appendix) (qualified general hernia) (qualified orthopaedic hip) (qualified orthopaedic knee)
    (waiting appendix) (waiting hernia) (waiting hip) (waiting knee)
    (in-time appendix) (in-time hernia) (in-time hip) (in-time knee) (at 90 (not (in-time appendix)))
    (= (minutes appendix) 60) (= (minutes hernia) 45) (= (minutes hip) 120) (= (minutes knee) 75))
  (:goal (and (treated appendix) (treated hernia) (treated hip) (treated knee)))
  (:metric minimize (total-time)))
