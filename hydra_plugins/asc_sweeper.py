"""asc's default sweeper. Hydra loads plug-ins only from this package."""

from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper


class TolerantSweeper(BasicSweeper):
    """Hydra's own grid of jobs, which goes on after a failed or lost job, and raises the first error at its end."""

    def sweep(self, arguments: list[str]) -> Any:
        from asc.cli.config.launchers import TolerantLauncher  # every Hydra program imports this module

        self.launcher = launcher = TolerantLauncher(self.launcher)  # type: ignore[assignment]
        results = super().sweep(arguments)
        if launcher.failures:
            raise launcher.failures[0]
        return results
