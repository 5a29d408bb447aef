// Command cut-power shuts down the ext4 file system at a path without flushing its journal, so
// that whatever has not been synced is lost.
package main

import (
	"log"
	"os"
	"syscall"
	"unsafe"
)

const (
	ext4Shutdown = 0x8004587d // EXT4_IOC_SHUTDOWN
	noLogFlush   = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: cut-power MOUNT_POINT")
	}
	directory, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	flags := uint32(noLogFlush)
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, directory.Fd(), ext4Shutdown, uintptr(unsafe.Pointer(&flags)))
	if errno != 0 {
		log.Fatalf("EXT4_IOC_SHUTDOWN: %v", errno)
	}
}
