package contestant

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

// Profiles names the files for profiles of the timed span. Empty means none.
type Profiles struct{ CPU, Memory string }

// A meter measures this process over the timed span.
type meter struct {
	profiles   Profiles
	cpuProfile bytes.Buffer
	start      time.Time
	before     syscall.Rusage
}

func startMeter(profiles Profiles) (*meter, error) {
	m := &meter{profiles: profiles}
	if profiles.CPU != "" {
		if err := pprof.StartCPUProfile(&m.cpuProfile); err != nil {
			return nil, err
		}
	}
	m.start = time.Now()
	return m, syscall.Getrusage(syscall.RUSAGE_SELF, &m.before)
}

func (m *meter) stop() (Report, error) {
	end := time.Now()
	var after syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &after); err != nil {
		return Report{}, err
	}
	peak, err := peakBytes(after)
	report := Report{Start: m.start, End: end, CPU: cpuTime(after) - cpuTime(m.before), PeakBytes: peak}
	return report, errors.Join(err, m.writeProfiles())
}

func (m *meter) writeProfiles() error {
	if m.profiles.CPU != "" {
		pprof.StopCPUProfile()
		if err := os.WriteFile(m.profiles.CPU, m.cpuProfile.Bytes(), 0o644); err != nil {
			return err
		}
	}
	if m.profiles.Memory == "" {
		return nil
	}
	runtime.GC() // the profile is as of the last collection
	var profile bytes.Buffer
	if err := pprof.Lookup("allocs").WriteTo(&profile, 0); err != nil {
		return err
	}
	return os.WriteFile(m.profiles.Memory, profile.Bytes(), 0o644)
}

func cpuTime(u syscall.Rusage) time.Duration { return time.Duration(u.Utime.Nano() + u.Stime.Nano()) }

// peakBytes returns the peak resident memory. On Linux the figure in u
// survives exec, so it could be the parent's.
func peakBytes(u syscall.Rusage) (int64, error) {
	if runtime.GOOS == "darwin" {
		return int64(u.Maxrss), nil
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kibibytes int64
	if _, err := fmt.Sscan(string(rest), &kibibytes); err != nil {
		return 0, fmt.Errorf("read VmHWM in /proc/self/status: %w", err)
	}
	return kibibytes << 10, nil
}
