package main

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

type lockState struct {
	holder  string // empty while the lock is free
	fence   uint64 // 0 until the holder has been told it
	highest uint64
}

func (s lockState) acquire(op operation) (bool, lockState) {
	switch {
	case op.Type == "fail":
		return s.holder == op.Value && s.holder != op.Process, s
	case s.holder != "" && s.holder != op.Process:
		return op.Type == "info", s
	case op.Type == "info":
		s.holder = op.Process
		return true, s
	case s.fence != 0:
		return op.Fence == s.fence, s
	default:
		return op.Fence > s.highest, lockState{op.Process, op.Fence, op.Fence}
	}
}

func (s lockState) release(op operation) (bool, lockState) {
	if s.holder == op.Process && s.fence == op.Fence {
		return op.Type != "fail", lockState{highest: s.highest}
	}
	return op.Type != "ok", s
}

// A lock whose sessions never expire. Its holder may ask again, and gets the same fence.
var lock = porcupine.Model{
	Init: func() any { return lockState{} },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(operation)
		if op.F == "acquire" {
			return state.(lockState).acquire(op)
		}
		return state.(lockState).release(op)
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		if op.Value != "" {
			return fmt.Sprintf("%s: %s, but %s holds it", op.Process, op.F, op.Value)
		}
		return fmt.Sprintf("%s: %s %d, %s", op.Process, op.F, op.Fence, op.Type)
	},
	DescribeState: describeState,
}
