"""Finds the cluster, the login and the default namespace, as kubectl does."""

import logging
import logging.handlers
import os
from pathlib import Path

import yaml
from kubernetes import config
from kubernetes.client.configuration import Configuration
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from kuberl.cluster.target import Target
from kuberl_api.errors import InputError, did_you_mean

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def load(target: Target) -> tuple[Configuration, str]:
    """The client's settings, and the namespace to use."""
    named = target.kubeconfig or os.environ.get("KUBECONFIG")
    paths = [Path(path).expanduser() for path in (named or "~/.kube/config").split(os.pathsep) if path]
    settings = Configuration()
    try:
        if files := [str(path) for path in paths if path.is_file() and path.stat().st_size]:
            namespace = _from_files(files, target.context, settings)
        elif not named and not target.context and _OWN_NAMESPACE.exists():
            config.load_incluster_config(settings)
            namespace = _OWN_NAMESPACE.read_text().strip()
        else:
            raise InputError(
                f"no cluster is set up: there is no kubeconfig at {' or '.join(map(str, paths))}. "
                "Set KUBECONFIG or give --kubeconfig; `kuberl run` needs no cluster."
            )
    except (config.ConfigException, OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"the kubeconfig {named or paths[0]} cannot be used: {error}") from None
    except yaml.YAMLError:  # Its message quotes the file, which holds keys.
        raise InputError(f"the kubeconfig {named or paths[0]} is not valid YAML. Try `kubectl config view`.") from None
    return settings, target.namespace or namespace or "default"


def _from_files(files: list[str], context: str | None, settings: Configuration) -> str | None:
    merged = KubeConfigMerger(os.pathsep.join(files))
    # For kubectl the first file that has a current context decides, and for this library the last.
    context = context or next(filter(None, (one.get("current-context") for one in merged.config_files.values())), None)
    known = [entry["name"] for entry in merged.config.value["contexts"]]
    if context not in known:
        problem = f"has no context {context}.{did_you_mean(context, known)}" if context else "has no current context."
        raise InputError(f"the kubeconfig {problem} Choose one with --context; it has: {', '.join(known) or 'none'}.")
    loader = KubeConfigLoader(merged.config, context, config_base_path=None, config_persister=merged.save_changes)
    # The library only logs the failure of a login program, and goes on without a login.
    failures = logging.handlers.BufferingHandler(100)
    failures.setLevel(logging.ERROR)
    logging.root.addHandler(failures)
    try:
        loader.load_and_set(settings)
    finally:
        logging.root.removeHandler(failures)
    if failures.buffer:
        raise InputError(f"the login of context {context} failed: {failures.buffer[0].getMessage()}. Log in again.")
    namespace: str | None = loader.current_context["context"].get("namespace")
    return namespace
