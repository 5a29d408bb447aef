package main

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

type versionedState struct {
	value   string
	version int64
}

// A register whose writes name the version that they replace, and fail at any other.
var versioned = porcupine.Model{
	Init: func() any { return versionedState{} },
	Step: func(state, input, _ any) (bool, any) {
		op, now := input.(operation), state.(versionedState)
		switch {
		case op.F == "read":
			return now == versionedState{op.Value, op.Number}, now
		case op.Number != now.version:
			return op.Type != "ok", now
		default:
			return op.Type != "fail", versionedState{op.Value, now.version + 1}
		}
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		return fmt.Sprintf("%s: %s %q at version %d, %s", op.Process, op.F, op.Value, op.Number, op.Type)
	},
	DescribeState: describeState,
}
