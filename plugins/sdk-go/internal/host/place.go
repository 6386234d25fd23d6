package host

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
)

// Place returns the innermost line on the stack that is in the plugin's own module, such as "main.go:12". While a
// panic is being recovered, the stack still has the frames that led to it.
func Place() string {
	module := "\x00"
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Path + "/"
	}
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for {
		frame, more := frames.Next()
		// With -trimpath, a file's name starts with its module's path.
		if file, isOwn := strings.CutPrefix(frame.File, module); isOwn || strings.HasPrefix(frame.Function, "main.") {
			return file + ":" + strconv.Itoa(frame.Line)
		}
		if !more {
			return ""
		}
	}
}
