/** A task of the demo's plan, and what the scripted model writes for it: `src/<id>.js` and its test. */
export interface Feature {
  id: string;
  subject: string;
  blockedBy?: string[];
  source: string;
  exports: string;
  /** The test's title, which is also the task's summary. */
  does: string;
  assertions: string[];
  /** A key that the task adds to the one line of the shared settings. */
  setting?: string;
  /** A mistake in the first version, in place of the right text. */
  slip?: { right: string; wrong: string };
}

export const FEATURES: Feature[] = [
  {
    id: "money",
    subject: "Keep money in whole cents",
    source: `import { settings } from "./settings.js";

export const toCents = (text) => Math.round(Number(text) * 100);
export const format = (cents) => settings.symbol + (cents / 100).toFixed(2);`,
    exports: "format, toCents",
    does: "reads and prints amounts",
    assertions: ['toCents("19.99"), 1999', 'format(250), "$2.50"'],
  },
  {
    id: "rows",
    subject: "Read tab-separated rows",
    source: `export const readRows = (text) => text.trim().split(/\\r?\\n/).map((row) => row.split("\\t"));`,
    exports: "readRows",
    does: "splits text into cells",
    assertions: ['readRows("tea\\t3\\r\\njam\\t4\\n"), [["tea", "3"], ["jam", "4"]]'],
  },
  {
    id: "stock",
    subject: "Track what is in stock",
    source: `export const take = (stock, name, count) => ({ ...stock, [name]: stock[name] - count });
export const soldOut = (stock) => Object.keys(stock).filter((name) => stock[name] <= 0);`,
    exports: "soldOut, take",
    does: "knows what has sold out",
    assertions: ['soldOut(take({ tea: 2, jam: 5 }, "tea", 2)), ["tea"]'],
  },
  {
    id: "columns",
    subject: "Lay text out in two columns",
    source: "export const columns = (left, right, width = 16) => left + right.padStart(width - left.length);",
    exports: "columns",
    does: "aligns the right column",
    assertions: ['columns("tea", "3", 6), "tea  3"'],
  },
  {
    id: "tax",
    subject: "Charge sales tax",
    blockedBy: ["money"],
    source: `import { settings } from "./settings.js";

export const taxOn = (cents) => Math.round(cents * settings.taxRate);`,
    exports: "taxOn",
    does: "is charged at the set rate",
    assertions: ["taxOn(1000), 80"],
    setting: "taxRate: 0.08",
  },
  {
    id: "shipping",
    subject: "Ship large orders free",
    blockedBy: ["money"],
    source: `import { settings } from "./settings.js";

export const shippingFor = (cents) => (cents >= settings.freeFrom ? 0 : 495);`,
    exports: "shippingFor",
    does: "is free from the set amount",
    assertions: ["shippingFor(4999), 495", "shippingFor(5000), 0"],
    setting: "freeFrom: 5000",
  },
  {
    id: "discount",
    subject: "Take a percentage off",
    blockedBy: ["money"],
    source: "export const discounted = (cents, percent) => Math.round((cents * (100 - percent)) / 100);",
    exports: "discounted",
    does: "leaves whole cents",
    assertions: ["discounted(999, 15), 849"],
    slip: { right: "Math.round((cents * (100 - percent)) / 100)", wrong: "(cents * (100 - percent)) / 100" },
  },
  {
    id: "catalog",
    subject: "Load the price list",
    blockedBy: ["money", "rows"],
    source: `import { toCents } from "./money.js";
import { readRows } from "./rows.js";

export const loadCatalog = (text) => new Map(readRows(text).map(([name, price]) => [name, toCents(price)]));`,
    exports: "loadCatalog",
    does: "gives each product's price",
    assertions: ['loadCatalog("tea\\t3.50").get("tea"), 350'],
  },
  {
    id: "basket",
    subject: "Price a basket of products",
    blockedBy: ["catalog"],
    source: `import { loadCatalog } from "./catalog.js";

export function subtotal(priceList, basket) {
  const catalog = loadCatalog(priceList);
  return Object.entries(basket).reduce((sum, [name, count]) => sum + catalog.get(name) * count, 0);
}`,
    exports: "subtotal",
    does: "adds up its lines",
    assertions: ['subtotal("tea\\t3.50\\njam\\t4", { tea: 2, jam: 1 }), 1100'],
  },
  {
    id: "total",
    subject: "Work out what is due",
    blockedBy: ["tax", "shipping", "discount"],
    source: `import { discounted } from "./discount.js";
import { shippingFor } from "./shipping.js";
import { taxOn } from "./tax.js";

export function total(subtotal, percentOff = 0) {
  const goods = discounted(subtotal, percentOff);
  return goods + taxOn(goods) + shippingFor(goods);
}`,
    exports: "total",
    does: "holds discount, tax and shipping",
    assertions: ["total(2000, 50), 1575"],
  },
  {
    id: "receipt",
    subject: "Print a receipt",
    blockedBy: ["money", "columns"],
    source: `import { columns } from "./columns.js";
import { format } from "./money.js";

export const receipt = (amounts) => Object.entries(amounts).map(([name, cents]) => columns(name, format(cents)));`,
    exports: "receipt",
    does: "has a line for each amount",
    assertions: ['receipt({ Due: 1575 }), ["Due       $15.75"]'],
  },
  {
    id: "checkout",
    subject: "Check a customer out",
    blockedBy: ["basket", "total", "receipt", "stock"],
    source: `import { subtotal } from "./basket.js";
import { receipt } from "./receipt.js";
import { take } from "./stock.js";
import { total } from "./total.js";

export function checkOut(priceList, stock, basket) {
  const goods = subtotal(priceList, basket);
  const left = Object.entries(basket).reduce((rest, [name, count]) => take(rest, name, count), stock);
  return { lines: receipt({ Goods: goods, Due: total(goods) }), left };
}`,
    exports: "checkOut",
    does: "turns a basket into a receipt",
    assertions: [
      'checkOut("tea\\t5", { tea: 3 }, { tea: 2 }), { lines: ["Goods     $10.00", "Due       $15.75"], left: { tea: 1 } }',
    ],
  },
];
