;                        surgery   children   recovery
;                           |         |          |
; upstairs:     laundry - landing - gallery - upper-bay
;                           | main               | service
; ground floor: pharmacy - lobby  -  hall   -   bay - kitchen
;                           |         |
;                       emergency  maternity
(define (problem two-floors)
  (:domain hospital)
  (:objects
    lobby hall bay landing gallery upper-bay - place
    emergency maternity surgery children recovery - ward
    pharmacy laundry kitchen - closet
    medicine linen meals - supply
    main service - lift
    r1 r2 r3 - robot)
  (:init
    (corridor pharmacy lobby) (corridor lobby pharmacy)
    (corridor lobby hall) (corridor hall lobby)
    (corridor hall bay) (corridor bay hall)
    (corridor lobby emergency) (corridor emergency lobby)
    (corridor hall maternity) (corridor maternity hall)
    (corridor bay kitchen) (corridor kitchen bay)
    (corridor laundry landing) (corridor landing laundry)
    (corridor landing gallery) (corridor gallery landing)
    (corridor gallery upper-bay) (corridor upper-bay gallery)
    (corridor landing surgery) (corridor surgery landing)
    (corridor gallery children) (corridor children gallery)
    (corridor upper-bay recovery) (corridor recovery upper-bay)
    (stops main lobby) (stops main landing) (works main)
    (stops service bay) (stops service upper-bay) (works service)
    (stores pharmacy medicine) (stores laundry linen) (stores kitchen meals)
    (at r1 lobby) (at r2 bay) (at r3 landing) (free r1) (free r2) (free r3))
  (:goal (stocked surgery medicine)))
