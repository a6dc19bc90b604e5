// Package hints collects what a feed's rows and the user's flags say of how each UE is to be labelled.
package hints
