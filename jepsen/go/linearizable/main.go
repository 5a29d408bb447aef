// Command linearizable checks histories with Porcupine. It reads a request as JSON on standard
// input, and prints a verdict for each of its histories.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const maxPictures = 3

type request struct {
	Model     string
	TimeoutMs int64
	Histories [][]operation
}

type verdict struct {
	Result  porcupine.CheckResult `json:"result"`
	Picture string                `json:"picture,omitempty"`
}

var models = map[string]porcupine.Model{
	"register":  register,
	"versioned": versioned,
	"counter":   counter,
	"lock":      lock,
	"leased":    leased,
}

func draw(model porcupine.Model, history []porcupine.Operation, timeout time.Duration) string {
	_, info := porcupine.CheckOperationsVerbose(model, history, timeout)
	var page strings.Builder
	if err := porcupine.Visualize(model, info, &page); err != nil {
		log.Fatal(err)
	}
	return page.String()
}

func main() {
	log.SetFlags(0)
	var asked request
	if err := json.NewDecoder(os.Stdin).Decode(&asked); err != nil {
		log.Fatal(err)
	}
	model, known := models[asked.Model]
	if !known {
		log.Fatalf("there is no model named %q", asked.Model)
	}
	model = deferringIdleUnknowns(model)
	timeout := time.Duration(asked.TimeoutMs) * time.Millisecond

	verdicts := make([]verdict, len(asked.Histories))
	pictures := 0
	for i, operations := range asked.Histories {
		history := forPorcupine(operations)
		verdicts[i].Result = porcupine.CheckOperationsTimeout(model, history, timeout)
		if verdicts[i].Result == porcupine.Illegal && pictures < maxPictures {
			verdicts[i].Picture = draw(model, history, timeout)
			pictures++
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
