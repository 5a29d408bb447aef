package main

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// A number that starts at 0. Adding to it answers with the sum, and a read adds 0.
var counter = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(operation)
		sum := state.(int64) + op.By
		return op.Type == "info" || op.Number == sum, sum
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		return fmt.Sprintf("%s: %s %+d = %d, %s", op.Process, op.F, op.By, op.Number, op.Type)
	},
}
