// What the browser has of a full-size picture: its background, and the glimpses that lie on it.

import { requestPicture } from "../participant/connection.js";

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

const decode = (base64) => createImageBitmap(new Blob([bytesOf(base64)], { type: "image/png" }));

export class Layers {
  constructor() {
    this.glimpses = new Map();
  }

  /** Gives what `Picture.draw` takes. A view holds only the glimpses that are new, which are its last. */
  async of(view) {
    const { canvas, patches, glimpses } = view;
    if (canvas) return { cells: bytesOf(canvas) };
    const [background, ...decoded] = await Promise.all([this.backgroundOf(view), ...glimpses.map(decode)]);
    const firstNew = patches.length - decoded.length;
    const showing = patches.map((patch, at) => [patch, decoded[at - firstNew] ?? this.glimpses.get(`${patch}`)]);
    this.glimpses = new Map(showing.map(([patch, pixels]) => [`${patch}`, pixels]));
    return { background, glimpses: showing.filter(([, pixels]) => pixels) };
  }

  async backgroundOf({ background, hidden, rules, selected }) {
    if (background) return decode(background);
    if (hidden) return null;
    const follows = rules.background === "class_mean" ? JSON.stringify(selected) : "";
    if (this.follows !== follows) this.background = await requestPicture("background.png");
    this.follows = follows;
    return this.background;
  }
}
