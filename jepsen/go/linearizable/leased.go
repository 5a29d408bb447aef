package main

import (
	"fmt"
	"sort"
	"strings"

	"github.com/anishathalye/porcupine"
)

type grant struct {
	holder, session string
	shared          bool
	holds           int
	fence           uint64 // 0 until the holder has been told it
	floor           uint64 // the highest fence before it
}

type endedSession struct {
	session string
	next    *endedSession
}

// Steps never change a state in place, since the search goes back to earlier ones.
type leasedState struct {
	grants  []grant // sorted by holder
	highest uint64
	ended   *endedSession
}

func (s leasedState) hasEnded(session string) bool {
	for ended := s.ended; ended != nil; ended = ended.next {
		if ended.session == session {
			return true
		}
	}
	return false
}

// Its holds are 0 if there is none.
func (s leasedState) grantOf(holder string) grant {
	for _, g := range s.grants {
		if g.holder == holder {
			return g
		}
	}
	return grant{}
}

func (s leasedState) without(isGone func(grant) bool) leasedState {
	var kept []grant
	for _, g := range s.grants {
		if !isGone(g) {
			kept = append(kept, g)
		}
	}
	s.grants = kept
	return s
}

func (s leasedState) with(changed grant) leasedState {
	s = s.without(func(g grant) bool { return g.holder == changed.holder })
	if changed.holds > 0 {
		s.grants = append(s.grants, changed)
		sort.Slice(s.grants, func(i, j int) bool { return s.grants[i].holder < s.grants[j].holder })
	}
	if changed.fence > s.highest {
		s.highest = changed.fence
	}
	return s
}

func (s leasedState) acquire(op operation) (bool, leasedState) {
	own := s.grantOf(op.Holder)
	othersHold := own.holds == 0 && len(s.grants) > 0
	conflicts := othersHold && !(op.Shared && s.grants[0].shared)
	if op.Type == "fail" {
		return conflicts || (othersHold && op.MayQueue), s
	}
	if conflicts || s.hasEnded(op.Session) || (own.holds == 0 && op.Holds > 1) {
		return op.Type == "info", s
	}
	if own.holds == 0 {
		own = grant{holder: op.Holder, session: op.Session, shared: op.Shared, floor: s.highest}
	}
	if op.Holds > own.holds {
		own.holds = op.Holds
	}
	if op.Fence == 0 {
		return true, s.with(own)
	}
	isRight := op.Fence == own.fence || (own.fence == 0 && op.Fence > own.floor)
	own.fence = op.Fence
	return isRight, s.with(own)
}

// A release, or anything else that works only while the grant lasts.
func (s leasedState) use(op operation) (bool, leasedState) {
	own := s.grantOf(op.Holder)
	if own.holds == 0 || own.fence != op.Fence {
		return op.Type != "ok", s
	}
	if op.F == "release" && op.Holds < own.holds {
		own.holds = op.Holds
	}
	return op.Type != "fail", s.with(own)
}

func (s leasedState) String() string {
	holders := make([]string, len(s.grants))
	for i, g := range s.grants {
		holders[i] = fmt.Sprintf("%s*%d", g.holder, g.holds)
	}
	return strings.Join(holders, " ")
}

// A lock that is exclusive or shared, and re-entrant, and whose grants end with their sessions. A
// wait takes effect when it is granted. Grants without a fence have 0.
var leased = porcupine.Model{
	Init: func() any { return leasedState{} },
	Step: func(state, input, _ any) (bool, any) {
		op, s := input.(operation), state.(leasedState)
		switch op.F {
		case "acquire":
			return s.acquire(op)
		case "inspect":
			return op.Value == s.String(), s
		case "expire":
			s.ended = &endedSession{op.Session, s.ended}
			return true, s.without(func(g grant) bool { return g.session == op.Session })
		default:
			return s.use(op)
		}
	},
	// The same operations end the same sessions in any order, so those need no comparing.
	Equal: func(left, right any) bool {
		a, b := left.(leasedState), right.(leasedState)
		same := a.highest == b.highest && len(a.grants) == len(b.grants)
		for i := 0; same && i < len(a.grants); i++ {
			same = a.grants[i] == b.grants[i]
		}
		return same
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		return fmt.Sprintf("%s: %s %s%s, fence %d, holds %d, %s", op.Process, op.F, op.Holder, op.Value, op.Fence, op.Holds, op.Type)
	},
	DescribeState: describeState,
}
