package feed

// LimitUEs spares a test the million.
func (l *Live) LimitUEs(most int) { l.maxUEs = most }
