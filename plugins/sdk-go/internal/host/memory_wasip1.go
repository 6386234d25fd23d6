package host

import (
	"runtime/debug"
	"unsafe"
)

// The host asks for memory through cabi_realloc at moments when Go's allocator cannot be used. The WASI adapter asks
// for its stack and state before the runtime has a heap. Later requests come while a value is being passed in, when
// the component model forbids all imports, and a garbage collection would read the clock through one.
//
// So the memory comes from beneath the heap, in chunks that the collector never sees. Each value is copied out of
// them at once, and the next value reuses them.

const (
	pageBytes = 64 << 10
	// softLimit leaves room within a call's 64 MiB for the module's data and for the chunks.
	softLimit = 36 << 20
)

// chunk is the address of a run of pages, which starts with a header. Storing a pointer would involve the collector.
type chunk uintptr

type header struct {
	next chunk
	end  uintptr
}

var (
	// first is zero until this package is initialized. What the adapter gets before then is never reused.
	first, current chunk
	free           uintptr
)

// sbrk extends the linear memory. Growing it directly would hand out pages that the runtime takes for its own.
//
//go:linkname sbrk runtime.sbrk
func sbrk(bytes uintptr) unsafe.Pointer

func init() {
	first = newChunk(0)
	release()
	// An instance serves one call, and most calls end long before their garbage matters.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(softLimit)
}

//go:nosplit
func (c chunk) header() *header { return (*header)(unsafe.Add(nil, c)) }

//go:nosplit
func newChunk(room uintptr) chunk {
	bytes := (room + unsafe.Sizeof(header{}) + pageBytes) &^ (pageBytes - 1)
	made := chunk(sbrk(bytes))
	*made.header() = header{end: uintptr(made) + bytes}
	return made
}

//go:nosplit
func enter(next chunk) { current, free = next, uintptr(next)+unsafe.Sizeof(header{}) }

// release gives up all that the host has passed in so far.
func release() { enter(first) }

// realloc is the component model's allocator.
//
//go:wasmexport cabi_realloc
//go:nosplit
func realloc(old, oldBytes, align, bytes uint32) uint32 {
	if first == 0 {
		return uint32(uintptr(sbrk(uintptr(bytes))))
	}
	if old != 0 && bytes <= oldBytes {
		return old
	}
	for {
		start := (free + uintptr(align) - 1) &^ (uintptr(align) - 1)
		if end := start + uintptr(bytes); end <= current.header().end {
			free = end
			if old != 0 {
				copy(view(uint32(start), oldBytes), view(old, oldBytes))
			}
			return uint32(start)
		}
		if current.header().next == 0 {
			current.header().next = newChunk(uintptr(bytes))
		}
		enter(current.header().next)
	}
}

// reserveStack grows the goroutine's stack ahead of an import, so that it need not grow within realloc.
//
//go:noinline
func reserveStack(at int) byte {
	var room [1024]byte
	room[at] = 1
	return room[len(room)-1-at]
}

//go:nosplit
func view(address, bytes uint32) []byte {
	if bytes == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), bytes)
}
