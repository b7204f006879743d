package images

import (
	"context"
	"testing"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestAnImageThatTheBundleLacksIsRefused(t *testing.T) {
	type arguments struct {
		artifact.Args
		Image string `yaml:"image" doc:"An image."`
	}
	p := playtest.Local(t, runner.NewModule("use", "A test.", func(ctx context.Context, h runner.Reader, a arguments) (runner.Plan, error) {
		return runner.Plan{}, RefuseUnbundled(ctx, h, a.Args, a.Image)
	}))
	p.Write("bundle/bundle.json", `{"format": 1, "architectures": ["amd64", "arm64"], "skipped_images": ["own.invalid/"],
		"files": {"images/arm64/a.tar": {"sha256": "`+zeroDigest[len("sha256:"):]+`"}},
		"image_archives": [{"path": "images/arm64/a.tar", "architecture": "arm64", "image": "docker.io/library/a:1"}]}`)
	use := func(source, image string) playtest.Outcome {
		return p.Run(playtest.Tasks("- use: {artifact_source: " + source + ", image: '" + image + "'}"))
	}
	use("bundle", "a:1").WantOK()
	use("bundle", "own.invalid/b:1").WantOK()
	use("bundle", "a:2").WantFailed("the bundle lacks the image a:2")
	use("bundle", "a:1@"+zeroDigest).WantFailed("the bundle lacks the image a:1@")
	use("mirror", "a:2").WantOK()
}
