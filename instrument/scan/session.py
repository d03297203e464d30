"""One sitting at the microscope: connect, scan, make safe, and write the result however it ended."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from smearscan.analysis.errors import InputError, disk_problem
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.nuclei import locate_cells
from smearscan.analysis.methods.base import Method
from smearscan.analysis.methods.registry import load_method
from smearscan.analysis.record.blood_count import NO_BLOOD_COUNT, BloodCount
from smearscan.analysis.record.events import Event, RunResumed, Status
from smearscan.analysis.record.recorder import check_new_folder, started_event
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.report.page import rebuild_results
from smearscan.analysis.results.sitting import Sitting
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.config.protocol import MAX_COUNT
from smearscan.instrument.devices.camera import require_colour
from smearscan.instrument.devices.connection import Connection, connect
from smearscan.instrument.devices.rig import Rig, require_set_up
from smearscan.instrument.errors import HardwareError, RunShort, Stopped
from smearscan.instrument.operator import Operator
from smearscan.instrument.scan.extension import least_count
from smearscan.instrument.scan.plan import ScanPlan, plan_of_run
from smearscan.instrument.scan.scan import Scan

LEAST_FIELD_UM = 42


@dataclass(frozen=True)
class Controls:
    """How a caller watches and steers a scan. Callbacks run on the scan's thread, so keep them quick."""

    operator: Operator = field(default_factory=Operator)
    stop: threading.Event = field(default_factory=threading.Event)
    on_event: Callable[[Event], None] = lambda event: None
    on_frame: Callable[[Image], None] = lambda image: None


def dry_run(plan: ScanPlan, folder: Path) -> None:
    """Raises whatever a run would raise before its first move."""
    check_new_folder(folder)
    load_method(plan.protocol.method)
    with connect(plan.profile, plan.protocol.simulation) as connection:
        _require_fit_camera(connection, plan.profile)
        Rig(connection, plan.profile)


def start_scan(
    plan: ScanPlan,
    folder: Path,
    sample: str = "",
    controls: Controls | None = None,
    blood_count: BloodCount = NO_BLOOD_COUNT,
) -> Result:
    controls = controls or Controls()
    check_new_folder(folder)
    if plan.surveys_dry and not controls.operator.present:
        raise InputError(
            "A dry survey needs someone to put oil on half way. Run it from a terminal or the console, or "
            "oil the slide first and set `search` to sweep or tile."
        )
    method = _ready_method(plan)
    started = started_event(
        name=plan.protocol.name,
        sample=sample,
        origin="simulator" if plan.profile.simulated else "microscope",
        target_count=plan.protocol.count,
        method=method,
        blood_count=blood_count,
        protocol=plan.protocol.model_dump(mode="json"),
        profile=plan.profile.model_dump(mode="json"),
    )
    with connect(plan.profile, plan.protocol.simulation) as connection:
        _require_fit_camera(connection, plan.profile)
        with Sitting.create(folder, started, method, _listener(connection, controls)) as sitting:
            return _scan_to_result(plan, connection, sitting, controls)


def resume_scan(folder: Path, count: int | None = None, controls: Controls | None = None) -> Result:
    """Goes on with an interrupted run, or extends a finished one to `count`."""
    controls = controls or Controls()
    run = read_run(folder)
    plan = plan_of_run(run.started, folder)
    target = run.target_count or plan.protocol.count
    least = least_count(run)
    if count is not None and not least <= count <= MAX_COUNT:
        raise InputError(
            f"--count {count}: this run counts to at least {least}. Give {least} to {MAX_COUNT}."
        )
    if count in (None, target) and result_of(run).status == "complete":
        return rebuild_results(folder)  # a kill may have come between its end and its result files
    method = _ready_method(plan)
    with connect(plan.profile, plan.protocol.simulation, start_s=run.last_t_s) as connection:
        _require_fit_camera(connection, plan.profile)
        with Sitting.reopen(folder, method, _listener(connection, controls)) as sitting:
            sitting.recorder.append(RunResumed(t_s=connection.clock.now_s(), target_count=count or target))
            return _scan_to_result(plan, connection, sitting, controls)


def _require_fit_camera(connection: Connection, profile: Profile) -> None:
    require_colour(connection, profile.camera)
    side_px = min(connection.core.getImageWidth(), connection.core.getImageHeight())
    if (side_um := side_px * require_set_up(profile)[1].um_per_px) < LEAST_FIELD_UM:
        raise InputError(
            f"The camera sees only {side_um:.0f} µm of the slide, and a cell with its surroundings needs "
            f"{LEAST_FIELD_UM} µm. Use the whole sensor, or a weaker camera adapter."
        )


def _ready_method(plan: ScanPlan) -> Method:
    locate_cells(np.zeros((64, 64, 3), np.uint8), 0.5)  # loads its model now, not in the middle of a sweep
    return load_method(plan.protocol.method)


def _listener(connection: Connection, controls: Controls) -> Callable[[Event], None]:
    def listen(event: Event) -> None:
        controls.on_event(event)
        connection.note_event(event)

    return listen


def _scan_to_result(plan: ScanPlan, connection: Connection, sitting: Sitting, controls: Controls) -> Result:
    status: Status = "complete"
    reason = ""
    try:
        connection.note_run_folder(sitting.run.folder)
        rig = Rig(connection, plan.profile, controls.stop, controls.operator)
        rig.on_frame = controls.on_frame
        with rig.in_use():
            scan = Scan(plan, rig, sitting.counter)
            try:
                scan.run()
            except RunShort as shortfall:
                status, reason = "short", str(shortfall)
            if scan.finish_film():
                rig.park()
    except Stopped, KeyboardInterrupt:
        status, reason = "stopped", "stopped by the operator"
    except HardwareError as fault:
        status, reason = "failed", str(fault)
    except OSError as error:
        status, reason = "failed", disk_problem(error)
    try:
        return sitting.finish(connection.clock.now_s(), status, reason)
    except OSError as error:
        raise HardwareError(disk_problem(error)) from None
