"""Stand-ins for SensLog and IEM, written from their documented behaviour."""

import json
import random
from datetime import datetime, timedelta, timezone

from tests.standin import StandIn

SENSORS = {340020000: ("Air temperature", "°C"), 360200000: ("Battery voltage", "V"), 470160000: ("Wind speed", "km/h")}


class SensLog(StandIn):
    """`rows` maps (unit, sensor) to values by time. With a password, reads need a session that has not expired."""

    def __init__(self, rows, password=None):
        paths = {"/DataService": self._data, "/SensorService": self._data, "/ControllerServlet": self._log_in}
        super().__init__(paths | {"/FeederServlet": self._insert})
        self.rows, self.password, self.sensors = rows, password, dict(SENSORS)
        self.sessions, self.reads_a_session, self.broken_units = {}, 1000, set()
        self.full_units = set()

    def _log_in(self, request):
        if (request.query["username"], request.query["password"]) != (["farm"], [self.password]):
            return 401
        session = f"S{len(self.sessions)}x"
        self.sessions[session] = self.reads_a_session
        return json.dumps({"sessionid": session}).encode()

    def _insert(self, request):
        query = {name: values[0] for name, values in request.query.items()}
        series = self.rows.setdefault((int(query["unit_id"]), int(query["sensor_id"])), {})
        time = datetime.strptime(query["date"], "%Y-%m-%d %H:%M:%S%z")
        if query["Operation"] != "InsertObservation" or time in series or int(query["unit_id"]) in self.full_units:
            return b"false"
        series[time] = float(query["value"])
        return b"true"

    def _data(self, request):
        query = {name: values[0] for name, values in request.query.items()}
        if self.password:
            live = [name for name, left in self.sessions.items() if left and name in request.headers.get("Cookie", "")]
            if not live:
                return 401
            self.sessions[live[0]] -= 1
        if query["user"] != "farm" or int(query.get("unit_id", 0)) in self.broken_units:
            return 500
        return json.dumps(getattr(self, query["Operation"])(query)).encode()

    def GetUnitsList(self, query):
        return [{"unitId": unit, "holderId": 1, "description": ""} for unit in sorted({unit for unit, _ in self.rows})]

    def GetSensors(self, query):
        return [
            {"sensorId": sensor, "sensorName": f"probe {sensor}", "phenomenon": {"phenomenonName": name, "unit": unit}}
            for sensor, (name, unit) in self.sensors.items()
        ]

    def GetObservations(self, query):
        first, last = (datetime.strptime(query[bound], "%Y-%m-%d %H:%M:%S%z") for bound in ("from", "to"))
        rows = [
            {"gid": 1, "time": f"{time.astimezone(timezone(timedelta(hours=2))):%Y-%m-%d %H:%M:%S}+02", "value": value}
            for time, value in self.rows.get((int(query["unit_id"]), int(query["sensor_id"])), {}).items()
            if first < time < last
        ]
        return random.Random(0).sample(rows, len(rows))


class Iem(StandIn):
    """`rows` maps (station, time) to °F. Requests that come sooner than `spacing_s` after another get 429."""

    def __init__(self, rows, spacing_s=0):
        super().__init__({"/cgi-bin/request/asos.py": self._reports})
        self.rows, self.spacing_s, self.throttled = rows, spacing_s, 0

    def _reports(self, request):
        query = request.query
        if self.requests[1:] and request.time - self.requests[-2].time < self.spacing_s:
            self.throttled += 1
            return 429
        if (query["tz"], query["format"]) != (["UTC"], ["onlycomma"]):
            return 422
        first, end = (datetime.fromisoformat(query[bound][0]) for bound in ("sts", "ets"))
        asked = {name[-3:] if name.startswith("K") else name for name in query["station"]}
        trace = query.get("trace", ["0.0001"])[0]
        lines = [
            ",".join([station, f"{time:%Y-%m-%d %H:%M}", *(cells.get(name, "M") for name in query["data"])])
            for (station, time), value in self.rows.items()
            if station in asked and first <= time < end
            for cells in [{"tmpf": f"{value:.2f}", "sknt": "10.00", "p01i": trace}]
        ]
        return "\n".join([",".join(["station", "valid", *query["data"]]), *reversed(lines), ""]).encode()
