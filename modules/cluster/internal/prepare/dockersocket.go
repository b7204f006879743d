package prepare

import "example.com/runner/modules/internal/hostfs"

const (
	dockerSocket     = "/run/docker.sock"
	dockerSocketFile = "/etc/tmpfiles.d/runner-docker-socket.conf"
)

func surveyDockerSocket(h *host) {
	h.readFiles(dockerSocketFile)
	h.inspect(hostfs.Query{Path: dockerSocket})
}

func (a prepareArgs) planDockerSocket(d *draft, h host) {
	target := a.Distribution.Traits().RuntimeSocket
	now := h.files.at(dockerSocket)
	if ours := now.Kind == hostfs.Symlink && (now.Target == target || h.files.at(dockerSocketFile).Exists()); now.Exists() && !ours {
		d.Refuse("remove Docker or Podman's socket, or set prepare_docker_socket: false", "%s belongs to another program", dockerSocket)
		return
	}
	d.own(dockerSocketFile, "L "+dockerSocket+" - - - - "+target)
	d.Take(hostfs.Link{Path: dockerSocket, Target: target}.Changes(now))
}
