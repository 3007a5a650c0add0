; upstairs:      ward - landing - upper-hall - upper-bay
;                          | main                 | service
; ground floor: store -  lobby  -    hall    -   bay
(define (problem one-may-be-broken)
  (:domain lift)
  (:objects store lobby hall bay ward landing upper-hall upper-bay - place main service - lift)
  (:init
    (corridor store lobby) (corridor lobby store) (corridor lobby hall) (corridor hall lobby)
    (corridor hall bay) (corridor bay hall)
    (corridor ward landing) (corridor landing ward) (corridor landing upper-hall) (corridor upper-hall landing)
    (corridor upper-hall upper-bay) (corridor upper-bay upper-hall)
    (stops main lobby) (stops main landing) (stops service bay) (stops service upper-bay)
    (at store) (supplies-at store)
    (or (works main) (works service)))
  (:goal (supplies-at ward)))
