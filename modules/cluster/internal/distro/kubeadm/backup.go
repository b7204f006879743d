package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"time"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const recordEntry = "runner.json"

// sharedKeys are what all servers have in pkiDir. kubeadm makes the rest from them.
var sharedKeys = []string{"ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"}

func sharedKeyFile(name, content string) hostfs.File {
	file := hostfs.SecretFile(pkiDir+"/"+name, content)
	if path.Ext(name) == ".crt" {
		file.Mode = "0644"
	}
	return file
}

func backupFiles() []cluster.BackupFile {
	files := []cluster.BackupFile{{Entry: recordEntry, Path: recordFile}}
	for _, key := range sharedKeys {
		files = append(files, cluster.BackupFile{Entry: "pki/" + key, Path: pkiDir + "/" + key})
	}
	return files
}

var (
	imageLine      = regexp.MustCompile(`(?m)^[ -]*image: *"?([^\s"]+)`)
	encryptionFlag = regexp.MustCompile(`(?m)--encryption-provider-config=([^\n"']+)`)
)

// DescribeBackup implements cluster.Node.
func (m observed) DescribeBackup(manifest *backup.Manifest) ([]cluster.BackupFile, error) {
	image := imageLine.FindStringSubmatch(m.files.Text("etcd"))
	if image == nil {
		return nil, fmt.Errorf("%s names no image", etcdManifest)
	}
	manifest.EtcdImage = image[1]
	if flag := encryptionFlag.FindStringSubmatch(m.files.Text("api")); flag != nil {
		manifest.EncryptionConfig = flag[1]
	}
	return backupFiles(), nil
}

// CheckBackup implements cluster.Node.
func (observed) CheckBackup(ctx context.Context, h runner.Writer, archive backup.Archive, snapshot string) error {
	if _, err := readRestorer(h.Reader, cluster.RestoreRequest{Archive: archive}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return checkSnapshot(ctx, h, archive.EtcdImage, snapshot)
}

// CheckArchive implements cluster.Distribution.
func (distribution) CheckArchive(_ runner.Reader, archive backup.Archive) error {
	if archive.EtcdImage == "" || archive.EtcdImage[0] == '-' {
		return errors.New("its manifest is not that of a kubeadm cluster")
	}
	for _, file := range backupFiles() {
		if err := archive.Require(file.Entry); err != nil {
			return err
		}
	}
	return nil
}
