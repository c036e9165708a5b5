// W3C Secure Payment Confirmation: the browser shows the payment in a dialog of its own, and the passkey signs that.

const METHOD = "secure-payment-confirmation";
// A browser knows which passkeys were made for its dialog, but tells no page. So the page keeps its own list.
const STORAGE_KEY = "payment passkeys";

const remembered = () => localStorage.getItem(STORAGE_KEY)?.split(" ") ?? [];

export function remember(id) {
  localStorage.setItem(STORAGE_KEY, [...new Set([...remembered(), id])].join(" "));
}

export async function isAvailable() {
  const request = window.PaymentRequest;
  try {
    if (request?.securePaymentConfirmationAvailability) return (await request.securePaymentConfirmationAvailability()) === "available";
    return Boolean(await request?.isSecurePaymentConfirmationAvailable?.());
  } catch {
    return false;
  }
}

// The extension works only for a passkey on this device, which rules out security keys and phones.
export function withExtension(publicKey) {
  return {
    ...publicKey,
    authenticatorSelection: { ...publicKey.authenticatorSelection, authenticatorAttachment: "platform" },
    extensions: { payment: { isPayment: true } },
  };
}

// The signed credential, or null if the dialog cannot be used or the person asked for another way. Throws if they cancel.
export async function confirmPayment(payment, options, icon) {
  const isRemembered = options.allowCredentials.some(({ id }) => remembered().includes(id));
  if (!(isRemembered || payment.required) || !(await isAvailable())) return null;
  const { challenge, rpId, timeout, allowCredentials } = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  const data = {
    challenge,
    rpId,
    timeout,
    credentialIds: allowCredentials.map(({ id }) => id),
    payeeName: payment.payee,
    instrument: { displayName: payment.from_account, icon: new URL(icon, location.href).href, iconMustBeShown: false },
  };
  const total = { label: "Total", amount: { currency: payment.currency, value: payment.amount } };
  let response;
  try {
    response = await new PaymentRequest([{ supportedMethods: METHOD, data }], { total }).show();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    return null;
  }
  await response.complete("success");
  remember(response.details.id);
  return response.details;
}
