"use strict";

// One time, in seconds from the flight's start, drives every view.

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const flight = JSON.parse(byId("data").textContent);
const video = byId("video");
const plots = [...document.querySelectorAll(".plot")];
const eventRows = [...byId("events").rows];

const CLOSEUP_M = 16;
const PLOT_MARGIN = { left: 48, right: 24, top: 6, bottom: 18 };
const VIDEO_SLIP_S = 0.3; // while playing, before the video is pulled back into step

let time = 0;
let playedAt = null; // the wall clock at the last frame played; null when paused

/** The index of the last item at or before `t`, or -1. */
function indexAt(items, t, timeOf = (row) => row[0]) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle]) <= t) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** 1, 2 or 5 times a power of ten, at most `limit`. */
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

const label = (value) => String(Number(value.toPrecision(6)));
const extent = (values) => [Math.min(...values), Math.max(...values)];

/** A cleared context in CSS pixels, with its width and height. */
function surface(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", lineJoin: "round", lineCap: "round" });
  return [pen, width, height];
}

/** A line through `points`, broken at each null. */
function stroke(pen, points, name, lineWidth) {
  Object.assign(pen, { strokeStyle: colour(name), lineWidth }).beginPath();
  points.forEach((point, i) => {
    if (point && !points[i - 1]) pen.moveTo(...point);
    if (point) pen.lineTo(...point);
  });
  pen.stroke();
}

// Maps: from above, x to the right and y up.

const maps = flight.maps.map((map) => {
  const flown = map.track.map((row) => row.slice(1));
  const all = [...map.route, ...flown, ...map.gates.map((gate) => gate.centre)];
  return { ...map, flown, bounds: [0, 1].map((axis) => extent(all.map((point) => point[axis]))) };
});
const chosenMap = () => maps[byId("frame").selectedIndex];

function positionAt(map, t) {
  const i = indexAt(map.track, t);
  if (i < 0) return map.flown[0];
  const [from, to] = [map.track[i], map.track[i + 1] ?? map.track[i]];
  const share = to[0] > from[0] ? (t - from[0]) / (to[0] - from[0]) : 0;
  return [1, 2, 3].map((k) => from[k] + share * (to[k] - from[k]));
}

/** How `canvas` shows all of `bounds`: its pixels per metre, and where a point falls. */
function mapView(canvas, [[left, right], [bottom, top]]) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const scale = 0.88 * Math.min(width / Math.max(right - left, 2), height / Math.max(top - bottom, 2));
  const toPixel = ([x, y]) => [
    width / 2 + (x - (left + right) / 2) * scale,
    height / 2 - (y - (bottom + top) / 2) * scale,
  ];
  return { scale, toPixel };
}

function drawMap(canvas, map, bounds, position) {
  const [pen, width, height] = surface(canvas);
  const { scale, toPixel } = mapView(canvas, bounds);
  if (!(scale > 0)) return;
  stroke(pen, map.route.map(toPixel), "route", 5);
  stroke(pen, map.flown.map(toPixel), "track", 1.5);
  for (const gate of map.gates) {
    const [x, y] = toPixel(gate.centre);
    const half = Math.max((gate.width * scale) / 2, gate.passed ? 4 : 7);
    const [dx, dy] = [half * Math.sin(gate.yaw), half * Math.cos(gate.yaw)];
    stroke(pen, [[x - dx, y - dy], [x + dx, y + dy]], gate.passed ? "passed" : "missed", 2.5);
  }
  const bar = roundStep(width / 3 / scale);
  stroke(pen, [[8, height - 8], [8 + bar * scale, height - 8]], "ink", 1.5);
  pen.fillText(`${label(bar)} m`, 8, height - 13);
  if (!position) return;
  Object.assign(pen, { fillStyle: colour("marker"), strokeStyle: "white" }).beginPath();
  pen.arc(...toPixel(position), 6, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

function showMaps() {
  const map = chosenMap();
  const position = positionAt(map, time);
  const around = (position ?? map.route[0]).map((v) => [v - CLOSEUP_M / 2, v + CLOSEUP_M / 2]);
  drawMap(byId("overview"), map, map.bounds, position);
  drawMap(byId("closeup"), map, around, position);
  const text = position?.map((value, axis) => `${"xyz"[axis]} ${value.toFixed(1)}`).join(", ");
  byId("position").value = text ? `${text} m` : "";
}

function seekOnMap(event) {
  const map = chosenMap();
  const { toPixel } = mapView(event.target, map.bounds);
  const gaps = map.flown.map(toPixel).map(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY));
  if (gaps.length) seek(map.track[gaps.indexOf(Math.min(...gaps))][0]);
}

// Plots: drawn once, under a cursor that moves.

const plotWidth = (canvas) => canvas.clientWidth - PLOT_MARGIN.left - PLOT_MARGIN.right;
const plotX = (canvas, t) => PLOT_MARGIN.left + (t / flight.duration) * plotWidth(canvas);

function drawPlot(canvas, series) {
  const [pen, width, height] = surface(canvas);
  const [least, most] = extent([0, ...series.rows.map((row) => row[1] ?? 0)]);
  const step = roundStep((most - least || 1) / 2);
  const [low, high] = [Math.floor(least / step), Math.ceil(most / step) || (least < 0 ? 0 : 1)];
  const floor = height - PLOT_MARGIN.bottom;
  const y = (value) => floor - ((value / step - low) / (high - low)) * (floor - PLOT_MARGIN.top);
  Object.assign(pen, { fillStyle: colour("faint"), textAlign: "right", textBaseline: "middle" });
  for (let i = low; i <= high; i++) {
    stroke(pen, [[PLOT_MARGIN.left, y(i * step)], [width - PLOT_MARGIN.right, y(i * step)]], "line", 1);
    pen.fillText(label(i * step), PLOT_MARGIN.left - 6, y(i * step));
  }
  pen.textAlign = "center";
  for (let t = 0; t <= flight.duration; t += roundStep(flight.duration / 4)) {
    pen.fillText(`${label(t)} s`, plotX(canvas, t), height - 7);
  }
  const points = series.rows.map(([t, value]) => (value === null ? null : [plotX(canvas, t), y(value)]));
  stroke(pen, points, "track", 1.25);
}

function showCursor(plot, series) {
  const ended = time > series.rows.at(-1)[0] + flight.duration / 100;
  const value = ended ? null : series.rows[indexAt(series.rows, time)]?.[1];
  plot.querySelector("output").value = `${value?.toFixed(2) ?? "–"} ${series.unit}`;
  plot.querySelector("b").style.left = `${plotX(plot.querySelector("canvas"), time) - 1}px`;
}

// Time.

function showVideo() {
  const target = time - flight.videoStart;
  const speed = Number(byId("speed").value);
  const slip = playedAt === null ? 0 : VIDEO_SLIP_S * speed;
  video.playbackRate = speed;
  if (playedAt === null) video.pause();
  else if (video.paused && !video.ended) video.play().catch(() => {}); // a pause may overtake it
  // A seek that is under way finishes first; "seeked" then brings us back here.
  const reachable = Math.min(target, video.duration);
  if (!video.seeking && Math.abs(video.currentTime - reachable) > slip + 0.01) video.currentTime = reachable;
}

function seek(t) {
  time = Math.min(Math.max(t, 0), flight.duration);
  const current = indexAt(flight.events, time, (event) => event.time);
  byId("time").value = time;
  byId("clock").value = `${time.toFixed(1)} s ${flight.events[current]?.state ?? ""}`;
  eventRows.forEach((row, i) => row.classList.toggle("current", i === current));
  plots.forEach((plot, i) => showCursor(plot, flight.series[i]));
  if (maps.length) showMaps();
  if (video) showVideo();
}

function setPlaying(playing) {
  playedAt = playing ? performance.now() : null;
  byId("play").textContent = playing ? "Pause" : "Play";
  seek(playing && time >= flight.duration ? 0 : time);
  if (playing) requestAnimationFrame(advance);
}

function advance() {
  if (playedAt === null) return;
  const elapsed = (performance.now() - playedAt) / 1000;
  playedAt = performance.now();
  seek(time + elapsed * Number(byId("speed").value));
  if (time >= flight.duration) setPlaying(false);
  else requestAnimationFrame(advance);
}

function layOut() {
  plots.forEach((plot, i) => drawPlot(plot.querySelector("canvas"), flight.series[i]));
  seek(time);
}

const stateNames = [...new Set(flight.events.map((event) => event.state))];
flight.events.forEach((event, i) => {
  eventRows[i].onclick = () => seek(event.time);
  if (event.state === flight.events[i - 1]?.state) return; // one band, whatever the details
  const end = flight.events.slice(i).find((later) => later.state !== event.state)?.time ?? flight.duration;
  const band = byId("states").appendChild(document.createElement("span"));
  band.textContent = event.state;
  band.title = `${event.state} ${event.detail}`;
  band.style.left = `${(100 * event.time) / flight.duration}%`;
  band.style.width = `${(100 * (end - event.time)) / flight.duration}%`;
  band.style.background = `hsl(${45 + 137 * stateNames.indexOf(event.state)} 65% 82%)`;
  band.onclick = eventRows[i].onclick;
});
for (const row of document.querySelectorAll("[data-time]")) row.onclick = () => seek(Number(row.dataset.time));
for (const canvas of plots.map((plot) => plot.querySelector("canvas"))) {
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (event.buttons) seek(((event.offsetX - PLOT_MARGIN.left) / plotWidth(canvas)) * flight.duration);
  };
}
if (maps.length) {
  byId("frame").onchange = showMaps;
  byId("overview").onclick = seekOnMap;
}
if (video) {
  const text = atob(byId("mp4").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  video.src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
  video.onloadedmetadata = video.onseeked = showVideo;
}
byId("time").oninput = (event) => seek(Number(event.target.value));
byId("play").onclick = () => setPlaying(playedAt === null);
addEventListener("resize", layOut);
layOut();
