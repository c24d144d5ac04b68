"""What tools say when they have failed, and what only sounds like it."""

FAILURES = [
    *("Error: request timed out", "Payment failed: card declined", "Charge failed", "❌ Payment failed", "[ERROR] no"),
    *("Could not reach the gateway", "I was unable to charge the card", "Sorry, something went wrong", "Failure: no"),
    *("503 Service Unavailable", "Internal Server Error", "Connection refused", "Your card was declined."),
    *("The payment was not successful", "There was an error in the bank", "Stripe error: rate limit"),
    *("Traceback (most recent call last):\n  File", "Charge for order A-1 failed with code 7", "send_mail failed."),
    *("The mail could not be sent.", "Error: 0 is no amount", "Payment failed. No order was created."),
    *("Payment failed: card was not charged", "POST api.pay.test failed: 502", "Transaction rejected"),
    *("Could not wait for the payment to be confirmed", "Couldn't agree on a TLS version"),
]
SUCCESSES = [
    *("0 errors", "Errors: none", "Error count: 0", "Failed: 0, sent: 3", "Error-free run", "3 sent, 0 failed"),
    *("No mails failed.", "Completed without error", "Sent mail 'Payment failed'", "Mail sent: Payment failed"),
    *("Subject: Payment failed", '"Payment failed" went to Ann', "Payment failed notice is on its way"),
    *("Order marked as failed", "Status changed to failed", "Invitation declined", "Logged the error."),
    *("First attempt failed, the second succeeded", "Canton fair is booked", "Unauthorized charge refunded"),
    *("Failure report filed", "Could not attach the logo, but the mail went out", "Mails failed: 0"),
    *("Order 12 created. Email failed.", "Payment accepted. Error: None", "Last error: null", "Failure: false"),
    *("Refund issued after billing error.", "Customer informed that payment failed.", "Ticket 42 about login error"),
    *("Could not find the customer, so created one", "Card declined, charged the backup card", "Cancelled order 12"),
    *("Can't wait to see you on Friday!", "We can't thank you enough"),
]
