from django.urls import path

from approvals.views.persona import pages

urlpatterns = [path("runs/<slug:id>", pages.run, name="run"), path("agents/<slug:id>", pages.agent, name="agent")]
