package main

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheTimeCountsFromTheFirstBlink(t *testing.T) {
	object, began := &ServerBeacon{Spec: ServerBeaconSpec{Seconds: 60}}, time.Unix(1000, 0)
	expect := func(after time.Duration, want step, wantLeft time.Duration) {
		t.Helper()
		if got, left := decide(object, began.Add(after)); got != want || left != wantLeft {
			t.Errorf("after %v: got step %v with %v left, want step %v with %v", after, got, left, want, wantLeft)
		}
	}
	expect(0, stepStart, time.Minute)
	object.Status = ServerBeaconStatus{State: stateBlinking, Since: &metav1.Time{Time: began}}
	expect(45*time.Second, stepWait, 15*time.Second)
	expect(time.Minute, stepStop, 0)
}
