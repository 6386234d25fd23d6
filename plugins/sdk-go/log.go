package davit

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/go-logr/logr"

	"davit.dev/sdk/internal/host"
)

// LoggerFrom returns the context's logger, or else one that writes to the operator's log with the caller's line. The
// host adds the plugin and the object to each entry. V(1) and above are its level debug.
func LoggerFrom(ctx context.Context) logr.Logger {
	if logger, err := logr.FromContext(ctx); err == nil {
		return logger
	}
	return logr.New(sink{})
}

type sink struct {
	prefix string
	values []any
}

func (sink) Init(logr.RuntimeInfo) {}

func (sink) Enabled(int) bool { return true }

func (s sink) WithName(name string) logr.LogSink { return sink{s.prefix + name + ": ", s.values} }

func (s sink) WithValues(values ...any) logr.LogSink {
	return sink{s.prefix, slices.Concat(s.values, values)}
}

func (s sink) Info(verbosity int, message string, values ...any) {
	if verbosity > 0 {
		s.write(host.Debug, message, values)
	} else {
		s.write(host.Info, message, values)
	}
}

func (s sink) Error(err error, message string, values ...any) {
	if err != nil {
		message += ": " + err.Error()
	}
	s.write(host.Severe, message, values)
}

func (s sink) write(level host.Level, message string, values []any) {
	line := s.prefix + message
	for pair := range slices.Chunk(slices.Concat(s.values, values), 2) {
		line += fmt.Sprint(" ", pair[0])
		if len(pair) == 2 {
			line += fmt.Sprintf("=%v", pair[1])
		}
	}
	if host.Connected == nil {
		fmt.Fprintln(os.Stderr, line)
		return
	}
	host.Connected.Log(level, line, host.Place())
}
