package main

import (
	"fmt"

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
	DescribeState: describeState,
}
