# input: prose
!seen[$0]++
