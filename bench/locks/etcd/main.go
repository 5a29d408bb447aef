// What rowlock-load does for locks, through the mutex of etcd's own client, with a connection and a
// lease for each client.
//
//	etcd-locks own-locks|one-lock NAME CLIENTS WARM_UP SECONDS ADDRESS...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

const (
	lingerEvery = 8
	patience    = 30 * time.Second
)

var (
	isMeasuring, isEnding atomic.Bool
	verified              atomic.Int64
)

// What the clients of one lock have seen of it.
type lock struct {
	name         string
	isHeld       atomic.Bool
	lastHolder   atomic.Pointer[client]
	lastRevision atomic.Int64
}

type client struct {
	lock        *lock
	isContended bool
	mutex       *concurrency.Mutex
	latencies   []time.Duration
}

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

// Returns whether the cycle counts. During the warm-up a holder lingers now and then, so that a
// second would be seen.
func (c *client) cycle() bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	must(0, c.mutex.Lock(ctx))
	if c.lock.isHeld.Swap(true) {
		log.Fatal("granted while another client holds the lock")
	}
	if revision := c.mutex.Header().Revision; revision <= c.lock.lastRevision.Swap(revision) {
		log.Fatal("the revision did not rise")
	}
	isHandOff := c.lock.lastHolder.Swap(c) != c
	if c.isContended && !isMeasuring.Load() && verified.Load()%lingerEvery == 0 {
		time.Sleep(time.Millisecond)
	}
	c.lock.isHeld.Store(false)
	must(0, c.mutex.Unlock(ctx))
	return isHandOff || !c.isContended
}

func (c *client) run(running *sync.WaitGroup) {
	defer running.Done()
	for !isEnding.Load() {
		began := time.Now()
		if !c.cycle() {
			continue
		}
		verified.Add(1)
		if isMeasuring.Load() {
			c.latencies = append(c.latencies, time.Since(began))
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	isContended, name, addresses := os.Args[1] == "one-lock", os.Args[2], os.Args[6:]
	clients := make([]client, must(strconv.Atoi(os.Args[3])))
	var running sync.WaitGroup
	for i := range clients {
		connection := must(etcd.New(etcd.Config{Endpoints: []string{addresses[i%len(addresses)]}, DialTimeout: patience}))
		session := must(concurrency.NewSession(connection))
		defer session.Close()
		its := &lock{name: fmt.Sprintf("/%s-%d", name, i)}
		if isContended && i > 0 {
			its = clients[0].lock
		}
		clients[i] = client{lock: its, isContended: isContended, mutex: concurrency.NewMutex(session, its.name)}
	}
	for i := range clients {
		running.Add(1)
		go clients[i].run(&running)
	}

	time.Sleep(must(time.ParseDuration(os.Args[4] + "s")))
	began, cpuBefore := time.Now(), cpuTime()
	isMeasuring.Store(true)
	time.Sleep(must(time.ParseDuration(os.Args[5] + "s")))
	isMeasuring.Store(false)
	elapsed, cpu := time.Since(began), cpuTime()-cpuBefore
	isEnding.Store(true)
	running.Wait()

	var all []time.Duration
	for _, c := range clients {
		all = append(all, c.latencies...)
	}
	if len(all) == 0 {
		log.Fatal("stalled: nothing was granted during the measurement")
	}
	sort.Slice(all, func(a, b int) bool { return all[a] < all[b] })
	count := float64(len(all))
	fmt.Printf(`{"acks_per_s":%.1f,"p50_ms":%.3f,"p99_ms":%.3f,"load_cpu_us_per_ack":%.2f,"verified":%d}`+"\n",
		count/elapsed.Seconds(), 1e3*all[len(all)/2].Seconds(), 1e3*all[len(all)*99/100].Seconds(), 1e6*cpu.Seconds()/count, verified.Load())
}
