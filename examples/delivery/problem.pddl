; mailroom - hall - lab
;             |      |
;          office - library
(define (problem three-parcels)
  (:domain delivery)
  (:objects
    mailroom hall lab office library - room
    p1 p2 p3 - parcel)
  (:init
    (door mailroom hall) (door hall mailroom)
    (door hall lab) (door lab hall)
    (door hall office) (door office hall)
    (door office library) (door library office)
    (door lab library) (door library lab)
    (robot-at mailroom)
    (at p1 mailroom) (at p2 mailroom) (at p3 lab))
  (:goal (and (at p1 library) (at p2 office) (at p3 mailroom))))
