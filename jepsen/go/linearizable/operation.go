package main

import (
	"fmt"
	"html"

	"github.com/anishathalye/porcupine"
)

// An operation holds both the call and its answer.
type operation struct {
	Process    string
	F          string
	Type       string // ok, fail or info
	Start, End int64
	Value      string // what was written or read, or who was said to hold the lock
	Fence      uint64

	Session, Holder string
	Shared          bool
	MayQueue        bool // somebody may have been waiting for the lock meanwhile
	Holds           int  // to which the holder's count is raised or lowered

	By, Number int64 // what was added to a counter; its value, or a register's version
}

const horizon = "horizon"

type pastHorizon struct{}

// An unknown operation that changes nothing may as well come last. Allowing it only there keeps
// the search from trying every subset of them.
func deferringIdleUnknowns(model porcupine.Model) porcupine.Model {
	inner := model
	model.Equal = func(a, b any) bool {
		if inner.Equal == nil || a == (pastHorizon{}) || b == (pastHorizon{}) {
			return a == b
		}
		return inner.Equal(a, b)
	}
	model.Step = func(state, input, output any) (bool, any) {
		op := input.(operation)
		if op.F == horizon || state == (pastHorizon{}) {
			return true, pastHorizon{}
		}
		legal, next := inner.Step(state, input, output)
		return legal && (op.Type != "info" || !model.Equal(state, next)), next
	}
	return model
}

// An operation of unknown outcome stays open past the horizon. Placed there, it has had no effect.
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
			op.End = last + 2
		} else {
			lanes[op.Process] = lane
		}
		history[i] = porcupine.Operation{ClientId: lane, Input: op, Call: op.Start, Return: op.End}
	}
	end := porcupine.Operation{ClientId: laneCount, Input: operation{F: horizon}, Call: last + 1, Return: last + 1}
	return append(history, end)
}

// Porcupine shows operations as text, but states as HTML.
func describeState(state any) string { return html.EscapeString(fmt.Sprintf("%+v", state)) }
