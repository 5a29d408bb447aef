package main

import "github.com/anishathalye/porcupine"

// An operation holds both the call and its answer.
type operation struct {
	Process    string
	F          string
	Type       string // ok, fail or info
	Start, End int64
	Value      string // what was written or read, or who was said to hold the lock
	Fence      uint64
}

// An operation of unknown outcome stays open past the end. Placed last, it has had no effect.
func forPorcupine(operations []operation) []porcupine.Operation {
	var last int64
	for _, op := range operations {
		if op.Start > last {
			last = op.Start
		}
		if op.End > last {
			last = op.End
		}
	}
	lanes := map[string]int{}
	laneCount := 0
	history := make([]porcupine.Operation, len(operations))
	for i, op := range operations {
		lane, known := lanes[op.Process]
		if !known || op.Type == "info" {
			lane = laneCount
			laneCount++
		}
		if op.Type == "info" {
			op.End = last + 1
		} else {
			lanes[op.Process] = lane
		}
		history[i] = porcupine.Operation{ClientId: lane, Input: op, Call: op.Start, Return: op.End}
	}
	return history
}
