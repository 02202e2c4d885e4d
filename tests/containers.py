"""Minimal Debian systems under buildah. They need root, buildah, debootstrap and a mirror."""

import os
import shutil
import ssl
import subprocess

import pytest

from tests.harness import clean_environment

opt_in = pytest.mark.skipif(
    not os.environ.get("TENSORAND_TEST_IMAGE"), reason="TENSORAND_TEST_IMAGE is not set"
)


class Buildah:
    """Keeps its images in a folder of its own, and needs neither a daemon nor namespaces."""

    def __init__(self, folder):
        self.folder = folder
        settings = folder / "storage.conf"
        settings.write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        )
        self.environment = clean_environment(
            CONTAINERS_STORAGE_CONF=str(settings),
            BUILDAH_ISOLATION="chroot",
            IMAGE_BUILDER="buildah",
            TMPDIR=str(folder),  # where cache mounts go
        )

    def __call__(self, *words):
        return subprocess.check_output(["buildah", *words], env=self.environment)

    def container(self, image):
        return self("from", "--pull-never", image).decode().strip()

    def make_debian(self, release, name, *additions):
        """As Debian's slim image, but with this machine's certificates. Additions are pairs of
        paths, from here and to there."""
        root = self.folder / name
        subprocess.check_output(["debootstrap", "--variant=minbase", release, root])
        for path in ["usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man"]:
            shutil.rmtree(root / path)
        for path in ["var/cache/apt", "var/lib/apt/lists", "dev"]:
            shutil.rmtree(root / path)
        system = self.container("scratch")
        self("add", system, root, "/")
        certificates = "/etc/ssl/certs/ca-certificates.crt"
        trusted = os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
        for source, target in [(trusted, certificates), *additions]:
            self("copy", system, source, target)
        settings = [f"--env={name}={certificates}" for name in ("SSL_CERT_FILE", "PIP_CERT")]
        self("config", *settings, system)
        self("commit", "--quiet", "--rm", system, f"localhost/{name}")
        shutil.rmtree(root)
