package main

import (
	"fmt"
	"html"

	"github.com/anishathalye/porcupine"
)

// A document whose whole text is written and read. It is empty until it exists.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(operation)
		if op.F == "write" {
			return true, op.Value
		}
		return op.Value == state, state
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		return fmt.Sprintf("%s: %s %q, %s", op.Process, op.F, op.Value, op.Type)
	},
	// Porcupine shows operations as text, but states as HTML.
	DescribeState: func(state any) string { return html.EscapeString(fmt.Sprintf("%q", state)) },
}
