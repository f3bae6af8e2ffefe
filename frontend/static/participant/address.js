// Reads the link as it really arrives: with trackers added, and the sentence's punctuation attached.

const TRACKER_PREFIXES = "_ utm_ mc_ gad_ hsa_ mtm_ pk_ matomo_ piwik_ vero_ oly_ ml_subscriber trk ig_ igsh fb_";
const TRACKER_NAMES =
  "gclsrc gbraid wbraid srsltid mkt_tok mibextid sfnsn si ref ref_src ref_url s_cid epik rdt_cid share_id " +
  "li_fat_id lipi rcm ck_subscriber_id hsctatracking spm xmt icid cmpid ncid sc_cid trackingid isappinstalled";
const TRAILING = /[\s\p{Cf}\p{Pe}\p{Pf}\p{Pi}.,;:!?'"*>/…。、，！？]+$/u;

const isTracker = (name) =>
  /cl(k|ick_?)?id$/.test(name) ||
  TRACKER_NAMES.split(" ").includes(name) ||
  TRACKER_PREFIXES.split(" ").some((prefix) => name.startsWith(prefix));

export const { link } = document.querySelector("main").dataset;
const namedByStudy = document.querySelector("main").dataset.parameters?.split(" ") ?? [];
const isWanted = (name) => namedByStudy.includes(name) || !isTracker(name);

const parameters = new URLSearchParams(
  [...new URLSearchParams(location.search)]
    .map(([name, value]) => [name.replace(/^amp;/, "").replace(TRAILING, ""), value.replace(TRAILING, "")])
    .filter(([name]) => name && isWanted(name.toLowerCase())),
);
parameters.sort();

export const query = Object.fromEntries(parameters);

/** The same for every spelling of one person's link. Any other query, such as ?seat=2, is someone else's. */
export const plainLink = [link, String(parameters)].filter(Boolean).join("?");

export const tokenInAddress = () =>
  new URLSearchParams(location.hash.slice(1)).get("token")?.match(/^[\w-]+/)?.[0];
