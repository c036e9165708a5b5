from django.urls import path

from approvals.views.persona import pages

urlpatterns = [path("runs/<slug:id>", pages.run), path("agents/<slug:id>", pages.agent)]
