// Turning Web Push on and off for this device.

import { call } from "./api.js";
import { $, reporting } from "./dom.js";

export async function setUpPush() {
  if (!("serviceWorker" in navigator && "PushManager" in window)) {
    $("push-state").textContent = isSecureContext
      ? "This browser offers no push. On an iPhone, add this page to the Home Screen, and open it from there."
      : "Push needs HTTPS. See the phone page of notifyd's manual.";
    return;
  }
  await navigator.serviceWorker.register("sw.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  const subscription = await pushManager.getSubscription();
  if (subscription) await call("push/subscribe", subscription); // the daemon may have lost it
  $("push-state").textContent = subscription ? "Push is on." : "Push is off: this device learns nothing while the page is closed.";
  Object.assign($("push"), { hidden: false, textContent: subscription ? "Turn push off" : "Turn push on" });
  $("push").onclick = reporting(async () => {
    if (subscription) {
      await call("push/unsubscribe", { endpoint: subscription.endpoint });
      await subscription.unsubscribe();
    } else {
      // Safari asks only if this is the first thing that the tap does.
      if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications are blocked for this site.");
      const { publicKey } = await call("push/vapid-key");
      await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
    }
    await setUpPush();
  });
}
