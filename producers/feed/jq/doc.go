// Package jq runs the jq expressions of a mapping on parsed JSON.
package jq
