package kubernetes

import (
	"bytes"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestManifestFitsTheAPITypes(t *testing.T) {
	manifest, err := os.ReadFile("sidecar.yaml")
	if err != nil {
		t.Fatal(err)
	}
	objects := []any{&appsv1.Deployment{}, &corev1.Service{}}
	documents := bytes.Split(manifest, []byte("\n---\n"))
	if len(documents) != len(objects) {
		t.Fatalf("%d documents, want %d", len(documents), len(objects))
	}
	for i, document := range documents {
		if err := yaml.UnmarshalStrict(document, objects[i]); err != nil {
			t.Errorf("%T: %v", objects[i], err)
		}
	}
}
